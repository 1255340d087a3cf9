//! Client stubs for Palyra's API. `examples/run.rs` shows their use.

/// The messages and clients of the package `palyra.v1`.
pub mod v1 {
    tonic::include_proto!("palyra.v1");
}
