"""The names under which misses and refusals are counted."""

MISSES = {
    "first_build": "the output had not been built before, or the cache was cleared",
    "source": "the source changed",
    "header": "a header or another input changed",
    "new_file": "a file appeared or vanished where one was looked for",
    "flag": "the flags changed",
    "variable": "a variable changed",
    "tool": "a tool changed",
    "machine": "the CPU, the GPU or the date differs, and the compile depends on it",
    "path": "the object holds a path or an id, and this call's differs",
    "terminal": "the stored warnings were for another terminal or locale",
    "evicted": "the result was evicted, or the cache was cleared",
    "damaged": "the stored result was damaged",
    "not_stored": "the last result was not stored",
    "unconfirmed": "an older release's result could not be confirmed",
    "recache": "SHIM_RECACHE is set",
}

UNCACHEABLE = {
    "cache_off": "the cache is turned off",
    "probe": "it asks the compiler about itself",
    "preprocess": "it only preprocesses or lists dependencies",
    "link": "it links",
    "several_sources": "it has several sources",
    "standard_stream": "it reads standard input or writes standard output",
    "special_file": "an input or output is a device, a pipe or a symbolic link",
    "no_output": "its output is not one known file",
    "language": "the source is a header, or is not C, C++, CUDA, HIP, SYCL or assembly",
    "unknown_compiler": "the compiler did not show what it runs",
    "unknown_option": "it has an option that is newer than the shim",
    "other_launcher": "another launcher stands between the shim and the compiler",
    "reports_on_the_run": "an option reports on the run itself",
    "extra_outputs": "an option writes files that the cache does not know",
    "side_effect": "it changes a file that is not named after its output",
    "hidden_inputs": "an option reads files that can't be listed",
    "modules": "it uses modules",
    "profile_data": "it reads profile data that it finds by itself",
    "shell_expansion": "the compiler's shell would expand an argument",
    "dependency_variable": "DEPENDENCIES_OUTPUT or the like is set",
    "time_macro": "it uses __TIME__, __TIMESTAMP__ or the clock",
    "assembler_include": "an older release met .incbin or .include",
    "no_observer": "the observer could not be built or started",
    "escaped": "a process escaped the observer",
    "not_a_file": "it used a socket, a device or a compile server",
    "input_changed": "an input changed during the compile",
    "input_missing": "an input can't be read",
    "scan_failed": "a dry run or a preprocessor run failed",
    "too_much_output": "it printed more than 16 MiB",
    "compile_failed": "the compile failed",
    "cache_unwritable": "the cache can't be written",
    "internal_error": "the shim met a fault of its own",
}


UNSPLIT = {
    "unknown_line": "a line of the driver's dry run was not understood",
    "unknown_fatbin": "the device code does not enter the object in the known way",
    "option": "an option or the source needs the driver's own way",
    "script": "a script that does more than pass words on stands in front of the driver",
    "exported_id": "the object exports its unit's id, where that was not foreseen",
    "no_proc": "/proc/self/fd can't be used",
    "stage_failed": "a stage failed, and the plain command was left to say why",
    "check_failed": "the result differed from the plain compiler's",
}

TROUBLE = {
    "damaged_file": "a file of the local cache was damaged",
    "remote_down": "a server could not be reached",
    "remote_timeout": "a server did not answer in time",
    "remote_slow": "a server was too slow to be worth asking",
    "remote_paused": "a server was left alone after earlier trouble",
    "remote_refused": "a server refused our credentials, or to be written to",
    "remote_tls": "a server's certificate could not be verified, or it does not speak TLS",
    "remote_full": "a server was full, or a file was too large for it",
    "remote_damaged": "a server sent damaged data, which was not used",
    "remote_queued": "no worker took a stage in time",
    "remote_unfit": "a server or its workers can't do what is needed",
    "remote_not_installed": "the back end for a server is not installed",
    "remote_error": "a server answered with an error",
}


def describe(counter: str, detail: str = "") -> str:
    text = MISSES.get(counter) or UNCACHEABLE.get(counter) or UNSPLIT.get(counter) or TROUBLE.get(counter, counter)
    return f"{text}: {detail}" if detail else text
