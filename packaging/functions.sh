# shellcheck shell=sh
# packaging/assemble puts these into each maintainer script that names this file.

systemd_is_running() {
    [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]
}

# The link that pinch-salt-compat ships, and a mask, do not count.
stock_unit_exists() {
    for folder in /etc /usr/local/lib /usr/lib /lib; do
        unit=${DPKG_ROOT:-}$folder/systemd/system/salt-minion.service
        [ ! -f "$unit" ] || [ -L "$unit" ] || return 0
    done
    return 1
}

stock_is_running() {
    stock_unit_exists && systemd_is_running || return 1
    case $(systemctl show --value --property=ActiveState salt-minion.service) in
    inactive | failed) return 1 ;;
    esac
}

pinch_is_enabled() {
    [ -L "${DPKG_ROOT:-}/etc/systemd/system/multi-user.target.wants/pinch.service" ]
}

enable_pinch() {
    deb-systemd-helper enable pinch.service >/dev/null
}

unmask_stock() {
    unit=${DPKG_ROOT:-}/etc/systemd/system/salt-minion.service
    [ "$(readlink "$unit")" != /dev/null ] || rm "$unit"
}

# Without configuration it would make a key, and trust whichever host is called "salt".
start_pinch_if_configured() {
    for file in /etc/salt/minion /etc/salt/minion.d/*.conf; do
        if [ -e "$file" ]; then
            deb-systemd-invoke start pinch.service || true
            return
        fi
    done
    echo "Name the master in /etc/salt/minion, then run: systemctl start pinch"
}
