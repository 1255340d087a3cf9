# The tests of the sandbox and of undo run these programs, as root and as an ordinary user.
# That user cannot read root's cache folder, so these come from the system.
sandbox_packages=()
command -v git >/dev/null || sandbox_packages+=(git)
[ -x /usr/bin/npm ] || [ -x /usr/local/bin/npm ] || sandbox_packages+=(npm)
command -v git-lfs >/dev/null || sandbox_packages+=(git-lfs)
command -v ssh-add >/dev/null || sandbox_packages+=(openssh-client)
[ -x /usr/bin/pre-commit ] || sandbox_packages+=(pre-commit)
command -v sqlite3 >/dev/null || sandbox_packages+=(sqlite3)
command -v setfacl >/dev/null || sandbox_packages+=(acl)
if [ "$(id -u)" = 0 ]; then
  command -v mkfs.xfs >/dev/null || sandbox_packages+=(xfsprogs)
  [ -x /usr/bin/pytest ] || sandbox_packages+=(python3-pytest)
  if [ "${#sandbox_packages[@]}" -gt 0 ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${sandbox_packages[@]}" >/dev/null
  fi
fi
unset sandbox_packages
