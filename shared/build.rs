fn main() {
    // The migrations are embedded, and Cargo would not notice a new one.
    println!("cargo:rerun-if-changed=../migrations");
}
