"""Runs Thumb code on Unicorn, and adds up the modelled cycles of each block that it enters."""

import itertools
import signal
from collections import Counter
from collections.abc import Sequence

import unicorn
from unicorn import arm_const

from limbsmith.targets.target import Target
from limbsmith.verify.emulator import EmulationError, Emulator
from limbsmith.verify.image import Image
from limbsmith.verify.isa.thumb.cycles import MODELS, CycleModel
from limbsmith.verify.isa.thumb.lifter import thumb_decoder
from limbsmith.verify.lifter import Decoded

_FLASH_SIZE = 1 << 22
_RAM, _RAM_SIZE = 0x20000000, 1 << 15
_RETURN = _FLASH_SIZE - 16
_MAX_BLOCKS = 3_000_000
_ARGUMENTS = [getattr(arm_const, f"UC_ARM_REG_R{number}") for number in range(4)]
_SAVED = [getattr(arm_const, f"UC_ARM_REG_R{number}") for number in range(4, 12)]
_CPUS = {
    "cortex-m0": arm_const.UC_CPU_ARM_CORTEX_M0,
    "cortex-m0plus": arm_const.UC_CPU_ARM_CORTEX_M0,
    "cortex-m3": arm_const.UC_CPU_ARM_CORTEX_M3,
    "cortex-m4": arm_const.UC_CPU_ARM_CORTEX_M4,
    "cortex-m7": arm_const.UC_CPU_ARM_CORTEX_M7,
    "cortex-m33": arm_const.UC_CPU_ARM_CORTEX_M33,
}
Block = tuple[int, int]


class ThumbEmulator(Emulator):
    name = "Unicorn"

    def __init__(self, image: Image, target: Target) -> None:
        super().__init__(image)
        self._model = MODELS.get(target.cpu)
        self.cycle_basis = "modelled" if self._model else "not modelled"
        self._decode = thumb_decoder(image)
        # UC_MODE_MCLASS would override the CPU model, and with it the instructions that are refused.
        self._core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self._core.ctl_set_cpu_model(_CPUS[target.cpu])
        self._core.mem_map(0, _FLASH_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._core.mem_map(_RAM, _RAM_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for segment in image.segments:
            self.write(segment.address, segment.content)
        self.arena = range(_RAM + image.static_ram + 8, _RAM + _RAM_SIZE)
        self._blocks: list[Block] = []
        self._costs: dict[tuple[Block | None, Block], int] = {}
        self._core.hook_add(unicorn.UC_HOOK_BLOCK, self._enter_block)

    def _enter_block(self, _core: object, address: int, size: int, _data: object) -> None:
        self._blocks.append((address, size))
        if len(self._blocks) > _MAX_BLOCKS:
            self._core.emu_stop()

    def write(self, address: int, content: bytes) -> None:
        self._core.mem_write(address, content)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._core.mem_read(address, size))

    def close(self) -> None:
        self._blocks = []

    def execute(self, entry: int, arguments: Sequence[int]) -> tuple[int, int | None]:
        kept = {register: 0x5AFE0000 + register for register in _SAVED} | {arm_const.UC_ARM_REG_SP: self.arena.stop}
        given = dict(zip(_ARGUMENTS[: len(arguments)], arguments, strict=True))
        for register, value in {**kept, **given, arm_const.UC_ARM_REG_LR: _RETURN | 1}.items():
            self._core.reg_write(register, value)
        self._blocks = []
        # A KeyboardInterrupt inside the block hook would be swallowed, and lose that block's cycles.
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._core.emu_start(entry | 1, _RETURN)
        except unicorn.UcError as error:
            raise EmulationError(f"it crashed: {error}") from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        if self._core.reg_read(arm_const.UC_ARM_REG_PC) != _RETURN:
            raise EmulationError("it did not return")
        if any(self._core.reg_read(register) != value for register, value in kept.items()):
            raise EmulationError("it did not restore the registers that it must")
        return self._core.reg_read(_ARGUMENTS[0]), self._cycles(self._model) if self._model else None

    def _cycles(self, model: CycleModel) -> int:
        blocks = [block for block in self._blocks if block[0] != _RETURN]
        steps = Counter(itertools.pairwise([None, *blocks]))
        costs = (count * self._cost(model, earlier, block) for (earlier, block), count in steps.items() if block)
        return sum(costs) + model.refill(None, None)

    def _instructions(self, block: Block) -> list[Decoded]:
        address, steps = block[0], []
        while address < sum(block) and (step := self._decode(address)):
            steps.append(step)
            address += step.size
        return steps

    def _cost(self, model: CycleModel, earlier: Block | None, block: Block) -> int:
        if (earlier, block) not in self._costs:
            steps = self._instructions(block)
            last = self._instructions(earlier)[-1] if earlier else None
            jumped = earlier is not None and sum(earlier) != block[0]
            cycles = sum(map(model.instruction, steps, [None if jumped else last, *steps]))
            self._costs[earlier, block] = cycles + (model.refill(last, steps[0]) if jumped else 0)
        return self._costs[earlier, block]
