import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const nearEndPixels = 8;

/** What a command printed. From the time that it is `growing`, it keeps to its end, unless the reader has scrolled away. */
export function Output({ text, growing }: { text: string; growing: boolean }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(growing);
  const height = useRef(0);
  follows.current ||= growing;
  useLayoutEffect(() => {
    const pre = box.current;
    if (!pre) return;
    if (follows.current && height.current - pre.scrollTop - pre.clientHeight < nearEndPixels) pre.scrollTop = pre.scrollHeight;
    height.current = pre.scrollHeight;
  }, [text]);
  return (
    <pre class="output" tabIndex={0} ref={box}>
      {text}
    </pre>
  );
}
