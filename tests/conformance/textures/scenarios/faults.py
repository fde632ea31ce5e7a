"""What ends the context."""

from driver.probe import Area, Probe

from .kit import array, launch
from .surfaces import WRITABLE, surface

area = Area()


@area.scenario
def surface_trap(t: Probe) -> None:
    handle = surface(t, array(t, (4, 4, 0), WRITABLE))
    launch(t, "sust.b.2d.b32.trap [%object, {%a0, %a1}], {%a4};", handle, [[0, 0], [16, 0]])
    t.cuCtxSynchronize()
