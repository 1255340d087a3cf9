# shellcheck shell=bash
# Compiles the Rust and Kotlin stubs with their examples, and exports where those
# are for the tests that run them. Source it from the repository's root, after env.sh.
apt_need mvn maven default-jdk-headless
if ! command -v cargo >/dev/null; then
	[ -x "$PALYRA_CI_CACHE/rust/bin/cargo" ] || micromamba create -q -y -p "$PALYRA_CI_CACHE/rust" -c conda-forge rust
	export PATH="$PATH:$PALYRA_CI_CACHE/rust/bin"
fi

cargo build --quiet --manifest-path gen/rust/Cargo.toml --target-dir "$PALYRA_CI_CACHE/rust-target" --example run
export PALYRA_TEST_RUST_EXAMPLE="$PALYRA_CI_CACHE/rust-target/debug/examples/run"

mvn --quiet --batch-mode --file gen/kotlin/pom.xml compile dependency:copy-dependencies
export PALYRA_TEST_KOTLIN_CLASSPATH="$PWD/gen/kotlin/target/classes:$PWD/gen/kotlin/target/dependency/*"
