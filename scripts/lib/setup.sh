# shellcheck shell=bash
# Finds or installs what the scripts need. Sets root, cache, java, mpi_jar and JAVA_HOME.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=$HOME/.cache/mpi-rma
mpi_jar=$cache/mpi.jar
# shellcheck disable=SC2034 # read by the scripts that source this file
setups=(default tcp ucx openmpi5 mpich mpich-tcp abi impi hosts openmpi5-hosts mpich-hosts
  slurm mpich-slurm)

say() { echo "mpi-rma: $*" >&2; }
die() { say "$@"; exit 1; }
has() { command -v "$1" >/dev/null; }

apt_install() {
  local sudo=()
  has apt-get || return 1
  if [ "$(id -u)" != 0 ]; then
    has sudo || return 1
    sudo=(sudo)
  fi
  say "installing $* with apt${sudo:+, through sudo}"
  "${sudo[@]}" apt-get -qq update >&2 || say "apt-get update failed; trying the lists at hand"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >&2
}

# need COMMAND PACKAGE...
need() {
  has "$1" || apt_install "${@:2}" || die "$1 is missing; install it (on Debian: apt-get install ${*:2})"
}

# conda_install FOLDER SPEC
conda_install() {
  local tool
  [ -e "$cache/$1/.complete" ] && return
  tool=$(command -v micromamba mamba conda | head -n 1)
  [ -n "$tool" ] || return 1
  say "installing $2 from conda-forge into $cache/$1"
  rm -rf "${cache:?}/$1"
  "$tool" create -y -q -p "$cache/$1" --override-channels -c conda-forge "$2" >&2 && touch "$cache/$1/.complete"
}

find_jdk() {
  local home javac
  javac=$(readlink -f "$(command -v javac)" 2>/dev/null) || true
  for home in "${JAVA_HOME:-}" "${javac%/bin/javac}" /usr/lib/jvm/* "$HOME"/.sdkman/candidates/java/* \
    "$HOME"/.jdks/* "$cache/jdk/lib/jvm"; do
    if [ -x "$home/bin/javac" ] && grep -Eqs '^JAVA_VERSION="(2[5-9]|[3-9][0-9])' "$home/release"; then
      export JAVA_HOME=$home
      # shellcheck disable=SC2034 # read by the scripts that source this file
      java=$home/bin/java
      return
    fi
  done
  return 1
}

need_jdk() {
  find_jdk && return
  conda_install jdk openjdk=25 || apt_install openjdk-25-jdk-headless || true
  find_jdk || die "no JDK 25 found; install one and set JAVA_HOME, or install micromamba and run this again"
}

# Prints the folder of the bindings' native half, if the MPI on the PATH has one.
bindings_folder() {
  local prefix file
  prefix=$(dirname "$(dirname "$(readlink -f "$(command -v mpirun)")")")
  mpirun --version 2>&1 | grep -q 'Open MPI' || return 1
  for file in "$prefix"/{lib,lib64,lib/*-linux-gnu}/libmpi_java.so; do
    [ -e "$file" ] && dirname "$file" && return
  done
  return 1
}

# Debian ships the native half but not mpi.jar, so it is compiled from the source package. The
# deb-src entries are derived from the machine's own sources and live in a private folder.
build_mpi_jar() (
  work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT && cd "$work" && mkdir -p parts lists/partial classes || exit
  # shellcheck disable=SC2016 # these are apt's placeholders
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    grep -E " $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) (main|universe)$" | sort -u >parts/source.list
  apt=(apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o "Dir::Etc::sourceparts=$work/parts"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  { "${apt[@]}" update || true; } >log 2>&1
  "${apt[@]}" source --download-only openmpi >>log 2>&1 &&
    tar -xf openmpi_*.orig.tar.?z --wildcards '*/ompi/mpi/java/java/*.java' &&
    "$JAVA_HOME/bin/javac" -nowarn -d classes openmpi-*/ompi/mpi/java/java/*.java >>log 2>&1 &&
    "$JAVA_HOME/bin/jar" -cf mpi.jar -C classes mpi && mv mpi.jar "$mpi_jar" && exit
  cat log >&2
  exit 1
)

need_mpi_jar() {
  local folder
  [ ! -e "$mpi_jar" ] && folder=$(bindings_folder) || return 0
  mkdir -p "$cache"
  if [ -e "$folder/mpi.jar" ]; then
    ln -sf "$folder/mpi.jar" "$mpi_jar"
  elif [ -z "$(find "$mpi_jar.failed" -mtime -1 2>/dev/null)" ]; then
    say "building mpi.jar from Open MPI's source package"
    build_mpi_jar && return
    touch "$mpi_jar.failed" # spares the next runs the wait, for a day
    say "going on without the Open MPI Java bindings; to use them, put their jar at $mpi_jar"
  fi
}

set_up() {
  need mpirun openmpi-bin libopenmpi-dev gcc libc6-dev
  need mvn maven
  need_jdk
  need_mpi_jar
}

maven() {
  # The first option hides a warning about Maven's own libraries; the second starts it faster.
  MAVEN_OPTS="--sun-misc-unsafe-memory-access=allow -XX:TieredStopAtLevel=1 -Djansi.mode=strip ${MAVEN_OPTS:-}" \
    mvn -B -ntp -f "$root/pom.xml" "-Dmpi.jar=$mpi_jar" "$@"
}
