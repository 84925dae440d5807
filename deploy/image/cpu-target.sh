# numba reuses a kernel only on the very CPU model that it was compiled for, which by default is the
# build machine's. A feature level matches on any machine, and x86-64-v3 keeps AVX2 and FMA.
if [ -z "${NUMBA_CPU_NAME:-}" ]; then
    export NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES=
    if grep -qw avx2 /proc/cpuinfo; then
        NUMBA_CPU_NAME=x86-64-v3
    fi
fi
