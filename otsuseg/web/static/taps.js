// The first tap of a double tap can change the page. The second must not press what is then there.

const WINDOW_MS = 500;
const REACH = 30;

let last = { timeStamp: -Infinity };

addEventListener("click", (event) => {
  if (!event.detail) return; // From a key or a script.
  const { timeStamp, clientX, clientY } = event;
  const control = event.target.closest("button, a, summary, #viewer");
  const near = Math.hypot(clientX - last.clientX, clientY - last.clientY) < REACH;
  if (near && timeStamp - last.timeStamp < WINDOW_MS && control !== last.control && hasLeft(last)) {
    event.preventDefault();
    event.stopPropagation();
  } else last = { timeStamp, clientX, clientY, control };
}, { capture: true });

/** Quick taps on two neighbours are meant: the first one's control is then still where it was. */
const hasLeft = ({ control, clientX, clientY }) => !control?.contains(document.elementFromPoint(clientX, clientY));
