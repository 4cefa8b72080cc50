//! The compiler notices a change to an embedded file, but not a new file.

fn main() {
    println!("cargo::rerun-if-changed=assets");
}
