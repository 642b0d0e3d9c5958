// Asks iam-simulate about each simulation of a JSON list on standard input.
// Usage: node second_opinion.js FOLDER ROUNDS, where FOLDER is the package's.
const fs = require('node:fs')
const { runSimulation } = require(require.resolve('@cloud-copilot/iam-simulate', { paths: [process.argv[2]] }))

async function answer(simulation) {
  const result = await runSimulation(simulation, {})
  return result.resultType === 'error' ? JSON.stringify(result.errors) : result.overallResult
}

async function main() {
  const input = fs.readFileSync(0, 'utf8')
  let answers, decoding, simulating
  // Only the last round is timed. Those before it load the package's data and warm the compiler.
  for (let round = 0; round < Number(process.argv[3]); round++) {
    const start = process.hrtime.bigint()
    const simulations = JSON.parse(input)
    const decoded = process.hrtime.bigint()
    answers = []
    for (const simulation of simulations) {
      answers.push(await answer(simulation))
    }
    decoding = Number(decoded - start)
    simulating = Number(process.hrtime.bigint() - decoded)
  }
  process.stdout.write(JSON.stringify({ answers, decoding, simulating }))
}

main()
