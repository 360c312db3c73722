//! Files that hold results, which only their owner may read.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// Creates a file that does not exist yet, so a link in its place is never followed.
pub fn create(path: impl AsRef<Path>) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Whether this is a plain file of the present user.
pub fn is_own(file: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(file) != rustix::process::geteuid().as_raw() {
        return false;
    }
    file.is_file()
}
