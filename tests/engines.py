"""Builds, proves and runs one cipher engine, without the runtime."""

import dataclasses

from limbsmith.generator.ciphers.engine import EngineRequest
from limbsmith.pipeline.linking import source_name
from limbsmith.pipeline.render import render_kernel, render_tables
from limbsmith.targets.target import load_target
from limbsmith.verify.families import toolchain_for
from limbsmith.verify.kernel import prove_kernel
from limbsmith.verify.trials import emulate_kernel


def request_for(target, cipher, streams=True, **options):
    return EngineRequest("ls", cipher, streams, load_target(target), **options)


def linked(engine, folder, edit=lambda name, text: text):
    """`edit` may change each file's text, to plant a fault."""
    target = engine.kernels[0].backend.target
    files = {source_name(kernel.contract, target): render_kernel(kernel, "", None) for kernel in engine.kernels}
    files |= render_tables(engine.kernels, "")
    for name, text in files.items():
        (folder / name).write_text(edit(name, text))
    contracts = {kernel.contract.symbol: kernel.contract for kernel in engine.kernels}
    image = toolchain_for(target).link([folder / name for name in files], folder / "engine.elf", next(iter(contracts)))
    return dataclasses.replace(image, kernels=contracts)


def verdicts_of(engine, image, emulate=True):
    """By role."""
    verdicts = {}
    for kernel in engine.kernels:
        verdict = verdicts[kernel.contract.role] = prove_kernel(kernel.contract, kernel.backend.target, image)[0]
        if emulate:
            emulate_kernel(verdict, kernel.backend.target, image, [])
    return verdicts


def failures(verdicts):
    return [f"{role}: {failure}" for role, verdict in verdicts.items() for failure in verdict.failures]


def assert_proved(engine, folder):
    verdicts = verdicts_of(engine, linked(engine, folder))
    assert not failures(verdicts)
    assert all(verdict.proved for verdict in verdicts.values())
    return verdicts
