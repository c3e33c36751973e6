fn main() {
    pinch::cli::main()
}
