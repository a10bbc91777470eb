#!/usr/bin/env bash
# Installs the programs that the suites in test/outside run: Debian's packages, and conda-forge's under .programs/.
set -euo pipefail
cd "$(dirname "$0")/.."

sudo=$([[ $EUID == 0 ]] || echo sudo)
debian=(python3-qpid-proton libsasl2-modules redis-server mosquitto mosquitto-clients nginx apache2-utils chromium curl jq openssl iproute2 nftables util-linux systemd git)
if ! dpkg -s "${debian[@]}" >/dev/null 2>&1; then
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${debian[@]}" >/dev/null
fi

conda() { # folder, package
  [[ -d .programs/$1/conda-meta ]] && return
  command -v micromamba >/dev/null || { echo "micromamba is needed, to install $2 from conda-forge" >&2; exit 1; }
  micromamba create --yes --quiet --prefix "$PWD/.programs/$1" --channel conda-forge "$2"
}
conda redis 'redis-server=8'
conda valkey 'valkey-server=9'
conda rabbitmq 'rabbitmq-server=4.2'
conda compose 'docker-compose'

# Unpacked and not installed, because the package would also start a Prometheus server.
if [[ ! -x .programs/promtool ]]; then
  $sudo apt-get update -qq
  (cd .programs && apt-get download -qq prometheus &&
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool && rm prometheus_*.deb)
fi
