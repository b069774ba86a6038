// Turns the mouse, wheel and touch into pans, zooms and picks.
import type { Camera, Point } from './camera.js';

/** A press that travels fewer pixels than this is a click. */
const CLICK_SLACK = 5;
const PIXELS_A_LINE = 30;

export interface GestureHandlers {
  onMove(): void;
  onPick(pixel: Point): void;
  onHover(pixel?: Point): void;
}

const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);
const pixelOf = (event: MouseEvent): Point => ({ x: event.offsetX, y: event.offsetY });

export function watchGestures(
  canvas: HTMLElement,
  camera: Camera,
  { onMove, onPick, onHover }: GestureHandlers,
) {
  const pressed = new Map<number, Point>();
  let travelled = 0;

  canvas.addEventListener('pointerdown', (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    travelled = pressed.size ? CLICK_SLACK : 0;
    pressed.set(event.pointerId, pixelOf(event));
  });
  canvas.addEventListener('pointermove', (event) => {
    const from = pressed.get(event.pointerId);
    const to = pixelOf(event);
    if (!from) return onHover(to);
    pressed.set(event.pointerId, to);
    travelled += distance(from, to);
    if (travelled < CLICK_SLACK) return;
    const otherFinger = [...pressed.values()].find((point) => point !== to);
    if (otherFinger)
      camera.zoomBy((distance(to, otherFinger) + 1) / (distance(from, otherFinger) + 1), otherFinger);
    else camera.pan(from.x - to.x, from.y - to.y);
    onMove();
  });
  canvas.addEventListener('pointerup', (event) => {
    if (pressed.delete(event.pointerId) && travelled < CLICK_SLACK) onPick(pixelOf(event));
  });
  canvas.addEventListener('pointercancel', (event) => pressed.delete(event.pointerId));
  canvas.addEventListener('pointerleave', () => onHover());

  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? PIXELS_A_LINE : 1);
    // A pinch on a touchpad arrives as small wheel steps with Ctrl held.
    camera.zoomBy(Math.exp(-pixels / (event.ctrlKey ? 120 : 400)), pixelOf(event));
    onMove();
  };
  canvas.addEventListener('wheel', onWheel, { passive: false });
}
