import { CartesianGrid, Line, LineChart, XAxis, YAxis } from "recharts";

const AXIS = { stroke: "var(--muted)", fontSize: 11 };
const formatLoss = (loss: number) => String(Number(loss.toPrecision(4)));

export default function LossChart({ stage, points }: { stage: string; points: number[][] }) {
  const data = points.map(([step = 0, loss = 0]) => ({ step, loss }));
  const [first, last] = [data.at(0), data.at(-1)].map((point) => formatLoss(point?.loss ?? 0));
  return (
    <div role="img" aria-label={`${stage}: the loss went from ${first} to ${last}`}>
      <LineChart width={280} height={140} data={data} accessibilityLayer={false}>
        <CartesianGrid stroke="var(--line)" />
        <XAxis dataKey="step" type="number" allowDecimals={false} height={20} {...AXIS} />
        <YAxis domain={["auto", "auto"]} tickFormatter={formatLoss} width={46} {...AXIS} />
        <Line dataKey="loss" stroke="var(--accent)" dot={data.length < 3} isAnimationActive={false} />
      </LineChart>
    </div>
  );
}
