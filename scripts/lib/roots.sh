# shellcheck shell=bash
# Makes and enters the cached platforms of scripts/platform. Sourced from the root of the repository, after packages.sh.

# in_root ROOT COMMAND...: the repository is at its usual path, and the mounts end with the command.
# The root is entered with pivot_root, because the kernel refuses new user namespaces after chroot.
in_root() {
    # shellcheck disable=SC2016 # expanded by the inner shell
    unshare --mount bash -ec '
        root=$1 here=$PWD
        shift
        mount --bind "$root" "$root"
        for folder in /proc /sys /dev "$here"; do
            mkdir -p "$root$folder"
            mount --rbind "$folder" "$root$folder"
        done
        mkdir -p "$root/.old"
        cd "$root"
        PATH=$PATH:/usr/sbin:/sbin pivot_root . .old
        hash -r
        umount --lazy /.old
        cd "$here"
        unset TMPDIR
        LC_ALL=C.UTF-8 exec "$@"' in_root "$@"
}

make_debian_root() {
    local name=$1 root=$2 mirror
    local -A suites=([debian-11]=bullseye [debian-12]=bookworm [debian-13]=trixie [debian-sid]=sid)
    # shellcheck disable=SC2016 # a field of apt's
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    if [[ -z $mirror ]]; then
        say "apt knows no Debian mirror; add one to its sources, and run apt-get update"
        return 1
    fi
    PATH=$PATH:/usr/sbin unshare --mount debootstrap --variant=minbase "${suites[$name]}" "$root" "$mirror" >/dev/null
    cp /etc/hosts "$root/etc/"
    local packages=(g++ cmake ninja-build libunwind8)
    if [[ $name != debian-11 ]]; then
        mapfile -t packages < <(packages_for build test && echo file) # cpack needs file
    fi
    # shellcheck disable=SC2016 # expanded by the inner shell
    in_root "$root" bash -c 'source scripts/lib/packages.sh && install_as_root "$@"' "$0" "${packages[@]}"
}

make_sysroot() {
    if ! command -v micromamba >/dev/null; then
        say "$1 comes from conda-forge, so it needs micromamba"
        return 1
    fi
    micromamba create -q -y -p "$2" -c conda-forge "sysroot_linux-64=${1#glibc-}" gxx_impl_linux-64
}

# need_platform NAME ROOT: makes the platform, unless an earlier run finished it.
need_platform() {
    local name=$1 root=$2
    if [[ $name == debian-* ]] && ((EUID != 0)); then
        say "only root can make or enter $name"
        return 1
    fi
    mkdir -p "${root%/*}"
    exec 9>"$root.lock"
    flock 9
    if [[ ! -e $root/.ready ]]; then
        say "making $root, which takes some minutes"
        rm -rf --one-file-system "$root"
        if [[ $name == debian-* ]]; then
            make_debian_root "$name" "$root"
        else
            make_sysroot "$name" "$root"
        fi
        touch "$root/.ready"
    fi
    exec 9>&-
}
