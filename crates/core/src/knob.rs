//! Constants under study, read from `K_<NAME>` in the environment.

#[macro_export]
macro_rules! knob {
    ($name:ident, $default:expr) => {{
        static VALUE: std::sync::LazyLock<Option<f64>> = std::sync::LazyLock::new(|| {
            std::env::var(concat!("K_", stringify!($name))).ok().map(|text| text.parse().unwrap())
        });
        VALUE.unwrap_or($default)
    }};
}
