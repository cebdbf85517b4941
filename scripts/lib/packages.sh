# shellcheck shell=bash
# Installs the packages of scripts/packages.txt. Sourced from the root of the repository.

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Prints the packages needed for the given purposes, one a line.
packages_for() {
    local purpose names
    while read -r purpose names; do
        if [[ -n $purpose && " $* " == *" $purpose "* ]]; then
            tr -s ' ' '\n' <<<"$names"
        fi
    done <scripts/packages.txt
}

installed_packages() {
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u
}

# Succeeds if apt can install a package under this very name.
is_offered() {
    LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep -A2 -xF "$1:" | grep 'Candidate: [0-9]' >/dev/null
}

# Prints the name to install for each entry of the list: of A|B, the first that apt offers.
choose_names() {
    local entry name
    for entry; do
        if [[ $entry == *'|'* ]]; then
            for name in ${entry//|/ }; do
                if is_offered "$name"; then
                    echo "$name"
                    continue 2
                fi
            done
        fi
        [[ $entry == *'|' ]] || echo "${entry%%|*}"
    done
}

# Prints the entries for the given purposes that no installed package satisfies.
missing_packages() {
    local installed entry
    installed=$(installed_packages)
    for entry in $(packages_for "$@" | sort -u); do
        if grep -qxF "${entry//|/$'\n'}" <<<"$installed"; then
            continue
        elif [[ $entry == *'|' ]] && ! is_offered "${entry%|}" && [[ -n $(apt-get indextargets) ]]; then
            continue # apt has its lists, and they lack this optional package
        fi
        echo "$entry"
    done
}

# Prints the services that the given packages ship, as paths of unit files and init scripts.
services_of() {
    if (($#)); then
        dpkg-query -L "$@" | grep -E '^(/usr)?/lib/systemd/system/[^/@]+\.(service|socket)$|^/etc/init\.d/[^/]+$' || true
    fi
}

disable_service() {
    local name=${1##*/}
    if [[ $1 == /etc/init.d/* ]]; then
        update-rc.d "$name" disable
    elif [[ -d /run/systemd/system ]]; then
        systemctl disable --now "$name"
    else
        DPKG_MAINTSCRIPT_PACKAGE=selfwatch deb-systemd-helper disable "$name"
    fi
}

# Debian starts and enables a server as it installs it. A policy file holds back the start (an administrator's own
# is left to decide), and the services of every package that is new afterwards are stopped and disabled.
install_as_root() (
    local policy=/usr/sbin/policy-rc.d before names added service status=0
    export DEBIAN_FRONTEND=noninteractive PATH=$PATH:/usr/sbin:/sbin
    before=$(installed_packages)
    if [[ ! -e $policy && ! -L $policy ]]; then
        trap 'rm -f /usr/sbin/policy-rc.d' EXIT
        printf '#!/bin/sh\nexit 101\n' >"$policy"
        chmod 755 "$policy"
    fi
    apt-get -qq update || say "apt-get update failed; trying the package lists at hand"
    mapfile -t names < <(choose_names "$@")
    apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${names[@]}" >/dev/null || status=$?
    mapfile -t added < <(comm -13 <(echo "$before") <(installed_packages))
    for service in $(services_of "${added[@]}"); do
        if [[ $service == /etc/init.d/* ]]; then
            "$service" stop >/dev/null 2>&1 || true
        fi
        disable_service "$service" >/dev/null 2>&1 || say "could not disable ${service##*/}"
    done
    return "$status"
)

# Installs what is missing for the given purposes. Without apt it lists the packages and carries on.
need_packages() {
    local missing
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        say "this system has no apt; it needs the equivalents of these Debian packages:"
        packages_for "$@" | xargs >&2
        return
    fi
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]} == 0)); then
        return
    elif ((EUID == 0)); then
        say "installing with apt: ${missing[*]}"
        install_as_root "${missing[@]}"
    elif command -v sudo >/dev/null; then
        say "installing with sudo apt: ${missing[*]}"
        sudo bash -c 'source scripts/lib/packages.sh && install_as_root "$@"' "$0" "${missing[@]}"
    else
        say "these packages are missing; have root install them: apt-get install $(choose_names "${missing[@]}" | xargs)"
        return 1
    fi
}
