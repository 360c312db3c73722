//! Hearing Ctrl-C, and the TERM that a batch system sends.

/// Calls `on_signal` for each from now on. A hang-up is left alone, so that `nohup` works.
pub fn listen(on_signal: impl Fn() + Send + 'static) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let entered = runtime.enter();
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(not(unix))]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    drop(entered);
    std::thread::spawn(move || {
        runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = interrupt.recv() => on_signal(),
                    _ = terminate.recv() => on_signal(),
                }
            }
        })
    });
    Ok(())
}
