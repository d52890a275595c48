//! `include_dir!` does not tell Cargo which files it has taken in.

fn main() {
    println!("cargo::rerun-if-changed=packs");
}
