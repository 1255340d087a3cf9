# The sandbox's tests run git, npm and pytest, as root and as an ordinary user.
# That user cannot read root's cache folder, so these come from the system.
sandbox_packages=()
command -v git >/dev/null || sandbox_packages+=(git)
[ -x /usr/bin/npm ] || [ -x /usr/local/bin/npm ] || sandbox_packages+=(npm)
if [ "$(id -u)" = 0 ]; then
  [ -x /usr/bin/pytest ] || sandbox_packages+=(python3-pytest)
  if [ "${#sandbox_packages[@]}" -gt 0 ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${sandbox_packages[@]}" >/dev/null
  fi
fi
unset sandbox_packages
