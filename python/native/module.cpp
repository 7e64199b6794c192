// The module: calls, handles and devices. The jobs' bindings have a file each.
#include "native.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <sys/mman.h>

static std::vector<void (*)(nb::module_ &)> &binders() {
    static std::vector<void (*)(nb::module_ &)> all;
    return all;
}

Binder::Binder(void (*bind)(nb::module_ &)) {
    binders().push_back(bind);
}

size_t position_among(const char *parameter, std::string_view given, Names names) {
    auto is_same = [](char typed, char proper) {
        return (typed == '_' ? '-' : tolower((unsigned char)typed)) == proper;
    };
    for (const std::string_view &name : names)
        if (std::equal(given.begin(), given.end(), name.begin(), name.end(), is_same))
            return &name - names.begin();
    std::string sentence = std::string(parameter) + " must be ";
    for (const std::string_view &name : names)
        sentence.append("'").append(name).append(&name + 2 == names.end() ? "' or " : "', ");
    throw nb::value_error(sentence.append("not '").append(given).append("'.").c_str());
}

nb::str to_text(std::string_view bytes) {
    PyObject *text =
        PyUnicode_DecodeUTF8(bytes.data(), (Py_ssize_t)bytes.size(), "surrogateescape");
    if (!text)
        throw nb::python_error();
    return nb::steal<nb::str>(text);
}

static int count_gpus(Call &call) {
    int count = 0;
    call.run([&](kinhop_context *context) { return kinhop_gpu_count(context, &count); });
    return count;
}

static kinhop_gpu_info describe_gpu(Call &call, int gpu) {
    auto info = sized<kinhop_gpu_info>();
    call.run([&](kinhop_context *context) { return kinhop_gpu_describe(context, gpu, &info); });
    return info;
}

static int count_threads(Call &call) {
    int threads = 0;
    call.run([&](kinhop_context *context) {
        threads = kinhop_context_threads(context);
        return KINHOP_OK;
    });
    return threads;
}

// conda's Python has no os.memfd_create.
static int open_memory_file() {
    int descriptor = memfd_create("kinhop", MFD_CLOEXEC);
    if (descriptor < 0) {
        PyErr_SetFromErrno(PyExc_OSError);
        throw nb::python_error();
    }
    return descriptor;
}

static void bind_calls(nb::module_ &module) {
    nb::enum_<kinhop_status>(module, "Status")
        .value("OK", KINHOP_OK)
        .value("BAD_ARGUMENT", KINHOP_BAD_ARGUMENT)
        .value("BAD_INPUT", KINHOP_BAD_INPUT)
        .value("IO_ERROR", KINHOP_IO_ERROR)
        .value("TOO_LARGE", KINHOP_TOO_LARGE)
        .value("NO_MEMORY", KINHOP_NO_MEMORY)
        .value("NO_GPU", KINHOP_NO_GPU)
        .value("GPU_FAULT", KINHOP_GPU_FAULT)
        .value("NOT_CONVERGED", KINHOP_NOT_CONVERGED)
        .value("CANCELLED", KINHOP_CANCELLED)
        .value("NEGATIVE_CYCLE", KINHOP_NEGATIVE_CYCLE);
    nb::class_<Call>(module, "Call")
        .def(
            "__init__",
            [](Call *call, std::string_view device, int gpu, int threads, nb::object watcher) {
                auto kind = choose<kinhop_device>("device", device, {"auto", "cpu", "gpu"});
                new (call) Call({kind, gpu, threads}, std::move(watcher));
            },
            "device"_a, "gpu"_a, "threads"_a, "watcher"_a);
    module.def("free_idle_contexts", Call::free_idle_contexts);
    module.def("forget_idle_contexts", Call::forget_idle_contexts);
    module.def("release_threads", kinhop_release_threads);
}

static void bind_devices(nb::module_ &module) {
    nb::class_<kinhop_gpu_info>(module, "GpuInfo")
        .def_prop_ro("name", [](const kinhop_gpu_info &info) { return to_text(info.name); })
        .def_ro("memory_bytes", &kinhop_gpu_info::memory_bytes)
        .def_ro("compute_capability", &kinhop_gpu_info::compute_capability)
        .def_ro("multiprocessors", &kinhop_gpu_info::multiprocessors);
    module.def("count_gpus", count_gpus);
    module.def("describe_gpu", describe_gpu);
    module.def("count_threads", count_threads);
    module.def("cpu_instructions", kinhop_cpu_instructions);
    module.def("version", kinhop_version);
}

NB_MODULE(native, module) {
    // A program may well end while a daemon thread or a cycle holds a handle.
    nb::set_leak_warnings(false);
    bind_calls(module);
    bind_devices(module);
    module.def("open_memory_file", open_memory_file);
    nb::class_<Graph>(module, "Graph");
    nb::class_<Index>(module, "Index");
    nb::class_<Table>(module, "Table");
    for (auto bind : binders())
        bind(module);
}
