"""The device code in a link."""

from __future__ import annotations

from crosstool_shim.model.languages import Language


class DeviceCode:
    """Dicts stand for ordered sets."""

    def __init__(self) -> None:
        self.cuda = False
        self.hip = False
        self.sycl = False
        #: Kernels that -fsycl-link has made ready for any linker.
        self.sycl_linked = False
        #: Whether host code calls the SYCL runtime, without which no kernel is launched.
        self.calls_sycl = False
        self.computecpp = False
        #: The languages of the code that only clang's offload linker keeps.
        self.llvm_offload: set[Language] = set()
        #: The architectures of relocatable code.
        self.cuda_archs: dict[str, None] = {}
        self.hip_relocatable: dict[str, None] | None = None
        self.cuda_lto = False
        #: Host code that only gcc can link.
        self.gcc_lto = False
        self.cuda_in_gcc_lto = False
        #: Each relocatable CUDA object needs one of these symbols, and a device link defines them.
        self.registrations_needed: set[bytes] = set()
        self.registrations_defined: set[bytes] = set()

    @property
    def is_empty(self) -> bool:
        return vars(self) == vars(DeviceCode())

    @property
    def needs_linking(self) -> bool:
        """Whether a link must do more for it than add a runtime."""
        return bool(self.registrations_needed or self.llvm_offload) or self.hip_relocatable is not None or self.sycl

    def add(self, other: DeviceCode) -> None:
        for name in (
            "cuda",
            "hip",
            "sycl",
            "sycl_linked",
            "calls_sycl",
            "computecpp",
            "cuda_lto",
            "gcc_lto",
            "cuda_in_gcc_lto",
        ):
            setattr(self, name, getattr(self, name) or getattr(other, name))
        self.llvm_offload |= other.llvm_offload
        self.cuda_archs.update(other.cuda_archs)
        if other.hip_relocatable is not None:
            self.hip_relocatable = {**(self.hip_relocatable or {}), **other.hip_relocatable}
        self.registrations_needed |= other.registrations_needed
        self.registrations_defined |= other.registrations_defined
