"""The device code in a link."""

from __future__ import annotations


class DeviceCode:
    """Dicts stand for ordered sets."""

    def __init__(self) -> None:
        self.cuda = False
        self.hip = False
        self.sycl = False
        #: Kernels that -fsycl-link has made ready for any linker.
        self.sycl_linked = False
        self.computecpp = False
        #: Code for clang's newer offload linker.
        self.llvm_offload = False
        #: The architectures of relocatable code.
        self.cuda_archs: dict[str, None] = {}
        self.hip_relocatable: dict[str, None] | None = None
        self.cuda_lto = False
        #: Host code that only gcc can link.
        self.gcc_lto = False
        #: Each relocatable CUDA object needs one of these symbols, and a device link defines them.
        self.registrations_needed: set[bytes] = set()
        self.registrations_defined: set[bytes] = set()

    @property
    def is_empty(self) -> bool:
        return vars(self) == vars(DeviceCode())

    def add(self, other: DeviceCode) -> None:
        for name in ("cuda", "hip", "sycl", "sycl_linked", "computecpp", "llvm_offload", "cuda_lto", "gcc_lto"):
            setattr(self, name, getattr(self, name) or getattr(other, name))
        self.cuda_archs.update(other.cuda_archs)
        if other.hip_relocatable is not None:
            self.hip_relocatable = {**(self.hip_relocatable or {}), **other.hip_relocatable}
        self.registrations_needed |= other.registrations_needed
        self.registrations_defined |= other.registrations_defined
