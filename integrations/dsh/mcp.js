// An MCP client for the daemon's sockets, which carry one JSON-RPC message a line.

import { connect } from 'node:net'

import { manifest } from './config.js'

// During a call the daemon reports progress every few seconds.
const SILENCE_MS = 60_000
const UNSURE = 'It was not repeated, and may or may not have taken effect. Look at the desktop before you try again.'

export class McpConnection {
  closed = false
  instructions = ''
  #socket
  #pending = new Map()
  #lastId = 0

  static async open(path) {
    const connection = new McpConnection(path)
    try {
      const hello = await connection.request('initialize', {
        protocolVersion: '2025-11-25',
        capabilities: {},
        clientInfo: { name: manifest.name, title: 'sandboxd plugin for DeepSeek Harness', version: manifest.version },
      })
      connection.instructions = hello.instructions ?? ''
    } catch (cause) {
      connection.close()
      throw new Error(`sandboxd does not answer at ${path}. Nothing was done; try again.`, { cause })
    }
    connection.#send({ method: 'notifications/initialized' })
    return connection
  }

  constructor(path) {
    // A request's timer keeps Node running. An idle connection must not.
    this.#socket = connect(path).setEncoding('utf8').unref()
    // Not readline, which in newer versions also ends a line at U+2028.
    let partial = ''
    this.#socket.on('data', (chunk) => {
      const lines = chunk.split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop()
      for (const line of lines) this.#receive(line)
    })
    this.#socket.on('error', () => this.close()).on('close', () => this.close())
  }

  async request(method, params = {}, { signal, timeoutMs } = {}) {
    signal?.throwIfAborted()
    if (this.closed) throw new Error('The desktop went away before this call. Nothing was done; try again.')
    const id = ++this.#lastId
    const { promise, resolve, reject } = Promise.withResolvers()
    const giveUp = (error) => {
      this.#send({ method: 'notifications/cancelled', params: { requestId: id } })
      reject(error)
    }
    const after = (ms, fault) => setTimeout(() => giveUp(new Error(`${fault} ${ms / 1000} s. ${UNSURE}`)), ms)
    const silence = after(SILENCE_MS, 'sandboxd said nothing of this call for')
    const limit = timeoutMs && after(timeoutMs, 'The call was cancelled after')
    const onAbort = () => giveUp(signal.reason)
    signal?.addEventListener('abort', onAbort)
    this.#pending.set(id, { resolve, reject, silence })
    try {
      this.#send({ id, method, params: { ...params, _meta: { ...params._meta, progressToken: id } } })
      return await promise
    } finally {
      this.#pending.delete(id)
      clearTimeout(silence)
      clearTimeout(limit)
      signal?.removeEventListener('abort', onAbort)
    }
  }

  close() {
    this.closed = true
    this.#socket.destroy()
    for (const { reject } of this.#pending.values()) {
      reject(new Error(`The connection to sandboxd closed during this call. ${UNSURE}`))
    }
  }

  #send(message) {
    // The daemon cannot parse half of a surrogate pair, which a model may well write.
    const wellFormed = (_, value) => (typeof value === 'string' ? value.toWellFormed() : value)
    if (!this.closed) this.#socket.write(`${JSON.stringify({ jsonrpc: '2.0', ...message }, wellFormed)}\n`)
  }

  #receive(line) {
    let message
    try {
      message = JSON.parse(line)
    } catch {
      return this.close() // A throw here would end the harness.
    }
    if (message.method) this.#pending.get(message.params?.progressToken)?.silence.refresh()
    else if (message.error) this.#pending.get(message.id)?.reject(new Error(message.error.message))
    else this.#pending.get(message.id)?.resolve(message.result)
  }
}
