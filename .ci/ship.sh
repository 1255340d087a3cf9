#!/usr/bin/env bash
# Checks both ways to install, as a new user meets them: the archive that `task
# release` left, and `go install` in a clone. Each runs .ci/main-job.sh outside
# the checkout, and never as root.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
chmod 755 "$stage"
install -m 755 .ci/main-job.sh "$stage"

# main_job FOLDER runs the job with the palyra in that folder, in an empty home.
main_job() {
	local home as=()
	home=$(mktemp -d "$stage/home.XXXX")
	if [ "$(id -u)" = 0 ]; then
		chown 65534:65534 "$home"
		as=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	fi
	(cd "$home" && "${as[@]}" env -i HOME="$home" PATH="$1:/usr/bin:/bin" LANG=C.UTF-8 \
		PALYRA_LISTEN=127.0.0.1:0 PALYRA_DISCOVER=off PALYRA_KEYRING=off timeout 300 bash "$stage/main-job.sh")
}

echo "-- The archive"
cd "${1:-.build/release}"
sha256sum --check --strict checksums.txt
archive=$(grep -o "palyra_.*_linux_$(go env GOARCH).tar.gz" checksums.txt)
(umask 022 && tar -xzf "$archive" -C "$stage")
unpacked=$stage/${archive%.tar.gz}
segments=$(readelf --program-headers "$unpacked/palyra")
if grep -E 'INTERP|DYNAMIC' <<<"$segments"; then
	echo "the binary is not static" >&2
	exit 1
fi
diff <("$unpacked/palyra" version) <(echo "palyra $(cut -d_ -f2 <<<"$archive")")
diff <("$unpacked/palyra" docs config) "$unpacked/docs/config.md"
diff <("$unpacked/palyra" completion bash) "$unpacked/completions/palyra.bash"
diff <("$unpacked/palyra" completion zsh) "$unpacked/completions/_palyra"
diff <("$unpacked/palyra" completion fish) "$unpacked/completions/palyra.fish"
for module in $(go version -m "$unpacked/palyra" | awk '$1 == "dep" { print $2 }'); do
	grep -qF "==== $module v" "$unpacked/THIRD_PARTY_NOTICES.txt" || { echo "the notices lack $module" >&2; exit 1; }
done
if grep -vxFf "$unpacked/THIRD_PARTY_NOTICES.txt" "$checkout/pkg/server/console/dist/licences.txt"; then
	echo "the notices lack those lines of the console's licences" >&2
	exit 1
fi
main_job "$unpacked"

echo "-- go install in a clone"
git clone --quiet --depth 1 "file://$checkout" "$stage/clone"
(cd "$stage/clone" && umask 022 && GOBIN=$stage/bin go install .)
rm -rf "$stage/clone"
# The archive's binary draws its help without templates, and this one with them.
for command in "" sessions "agent run"; do
	# shellcheck disable=SC2086
	diff <("$stage/bin/palyra" $command --help | sed '/^VERSION:/,+1d') <("$unpacked/palyra" $command --help | sed '/^VERSION:/,+1d')
done
main_job "$stage/bin"
