//! A result reaches only the trial that it was measured for.
