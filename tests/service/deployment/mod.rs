//! The service on shared machines, and PostgreSQL as people deploy it.
