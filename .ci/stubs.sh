# shellcheck shell=bash
# The Rust and Kotlin stubs with their examples: where the tests find them, and
# how they are built. Source it from the repository's root, after env.sh.
export PALYRA_TEST_RUST_EXAMPLE="$PALYRA_CI_CACHE/rust-target/debug/examples/run"
export PALYRA_TEST_KOTLIN_CLASSPATH="$PWD/gen/kotlin/target/classes:$PWD/gen/kotlin/target/dependency/*"

build_stubs() {
	apt_need mvn maven default-jdk-headless
	if ! command -v cargo >/dev/null; then
		[ -x "$PALYRA_CI_CACHE/rust/bin/cargo" ] || micromamba create -q -y -p "$PALYRA_CI_CACHE/rust" -c conda-forge rust
		PATH="$PATH:$PALYRA_CI_CACHE/rust/bin"
	fi
	cargo build --quiet --manifest-path gen/rust/Cargo.toml --target-dir "$PALYRA_CI_CACHE/rust-target" --example run
	mvn --quiet --batch-mode --file gen/kotlin/pom.xml compile dependency:copy-dependencies
}
