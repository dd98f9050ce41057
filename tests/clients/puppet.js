// Runs the harness for pytest. Each JSON-RPC request on stdin calls a method of Harness or reads one of its fields.

import { createInterface } from 'node:readline'

import { Harness } from '../../integrations/dsh/test/harness.js'

const harness = await Harness.boot()

async function answer({ id, method, params }) {
  const send = (reply) => console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }))
  try {
    send({ result: { value: await (harness[method].call ? harness[method](params) : harness[method]) } })
  } catch (error) {
    send({ error: { message: error.stack } })
  }
}

for await (const line of createInterface(process.stdin)) answer(JSON.parse(line))
