"""A sandbox's scope: its properties, and whether the kernel will enforce them."""

from dbus_fast import Variant

from sandboxd.errors import StartFailed
from sandboxd.leader.spec import Spec
from sandboxd.settings import Settings
from sandboxd.system import cgroups

SLICE = "sandboxd.slice"
DEFAULT_TASKS_MAX = 4096
_CONTROLLERS = {"memory_max": "memory", "tasks_max": "pids", "cpu_quota": "cpu"}


def scope_properties(spec: Spec) -> dict[str, Variant]:
    settings, identity = spec.settings, spec.identity
    owner = f" of {identity.client}" if identity.client else ""
    numbers = {
        # The keeper stops the sandbox well before this; the default is 90 s.
        "TimeoutStopUSec": (settings.stop_grace + 1) * 1e6,
        "TasksMax": settings.tasks_max or DEFAULT_TASKS_MAX,
        "MemoryMax": settings.memory_max,
        "CPUQuotaPerSecUSec": (settings.cpu_quota or 0) * 10_000,
        "RuntimeMaxUSec": settings.runtime_max * 1e6,
    }
    return {
        "Description": Variant("s", f"Desktop {identity.name}{owner} ({settings.screen})"),
        "Slice": Variant("s", SLICE),
        "CollectMode": Variant("s", "inactive-or-failed"),
    } | {name: Variant("t", int(value)) for name, value in numbers.items() if value}


def check_enforced(spec: Spec, keeper: int) -> None:
    wanted = _controllers_for(spec.settings)
    if not wanted:
        return
    available = cgroups.controllers(cgroups.of_process(keeper)) if spec.identity.unit else set()
    for setting, controller in wanted.items():
        if controller not in available:
            reason = (
                f"the {controller} cgroup controller is not delegated to your user manager"
                if spec.identity.unit
                else "there is no systemd user manager"
            )
            raise StartFailed(
                f"The limit {setting} cannot be enforced: {reason}.",
                f"Drop the limit, or run under a user@.service that has Delegate={controller}.",
            )


def _controllers_for(settings: Settings) -> dict[str, str]:
    return {setting: controller for setting, controller in _CONTROLLERS.items() if getattr(settings, setting)}
