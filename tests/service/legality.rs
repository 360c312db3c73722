//! Only settings that may be run now are named as the best.
