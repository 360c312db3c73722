//! Search spaces, Gaussian processes and acquisition functions.
