//! Compiles the protos with protox, a compiler in Rust, so no protoc is needed.

use std::{error::Error, fs};

const PROTOS: &str = "../../proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed={PROTOS}");
    let mut files = fs::read_dir(format!("{PROTOS}/palyra/v1"))?
        .map(|entry| entry.map(|entry| entry.path()))
        .collect::<Result<Vec<_>, _>>()?;
    files.sort();
    tonic_prost_build::configure()
        .build_server(false)
        .compile_fds(protox::compile(files, [PROTOS])?)?;
    Ok(())
}
