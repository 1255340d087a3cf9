import type { JSX } from "preact";
import { useState } from "preact/hooks";

export interface Bar {
  label: string;
  /** One value for each series. */
  values: number[];
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Returns a round number that is at least `most`, and whose half is round too. */
function ceilingOf(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(most || 1));
  return unit * ([1, 2, 4, 6, 8, 10].find((step) => step * unit >= most) ?? 10);
}

/** Stacked bars. Pointing at one, or the arrow keys, read it out. */
export function Chart(props: { title: string; series: string[]; bars: Bar[]; show: (value: number) => string }): JSX.Element {
  const { series, bars, show } = props;
  const [chosen, choose] = useState<number>();
  const at = Math.min(chosen ?? Infinity, bars.length - 1);
  const bar = bars[at];
  const ceiling = ceilingOf(Math.max(...bars.map(({ values }) => sum(values))));
  const reading = `${bar?.label ?? ""}: ${show(sum(bar?.values ?? []))}`;
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) choose(Math.max(0, at + step));
  };
  return (
    <figure class="chart">
      <figcaption class="row">
        <span class="grow label">{props.title}</span>
        <strong>{reading}</strong>
      </figcaption>
      <div class="scale" aria-hidden="true">
        {[1, 0.5, 0].map((part) => (
          <span>{show(ceiling * part)}</span>
        ))}
      </div>
      <div
        class="bars"
        role="slider"
        tabIndex={0}
        aria-label={props.title}
        aria-valuemin={0}
        aria-valuemax={bars.length - 1}
        aria-valuenow={at}
        aria-valuetext={reading}
        onKeyDown={onKeyDown}
      >
        {bars.map(({ label, values }, index) => (
          <div key={label} class={index === chosen ? "bar chosen" : "bar"} onPointerEnter={() => choose(index)}>
            {values.map(
              (value, of) => value > 0 && <span class={`series-${of}`} style={{ height: `${(100 * value) / ceiling}%` }} />,
            )}
          </div>
        ))}
      </div>
      <div class="days hint" aria-hidden="true">
        {[0, Math.floor(bars.length / 2), bars.length - 1].map((index) => (
          <span>{bars[index]?.label}</span>
        ))}
      </div>
      <ul class="legend hint">
        {series.map((name, of) => (
          <li key={name}>
            <span class={`swatch series-${of}`} />
            {name}
          </li>
        ))}
      </ul>
    </figure>
  );
}
