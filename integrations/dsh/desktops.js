// The desktops of one harness, one for each root session. This outlives a reload of the plugin.

import { createHash } from 'node:crypto'

import { unlessAborted } from './abort.js'
import { McpConnection } from './mcp.js'
import { Supervisor } from './supervisor.js'

const MAX_NAME = 200

export function sandboxName(sessionId) {
  const name = `dsh:${sessionId}`
  if (name.length <= MAX_NAME && !/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}]/u.test(name)) return name
  return `dsh#${createHash('sha256').update(sessionId, 'utf16le').digest('hex').slice(0, 32)}`
}

export class Desktops {
  #byName = new Map()
  #supervisor = new Supervisor((name, result) => this.#byName.get(name)?.ended(result))

  /** The tools and how to use them. Starts no desktop. */
  async catalogue(config) {
    const connection = await McpConnection.open(await this.#supervisor.mcpSocket(config))
    try {
      return { tools: (await connection.request('tools/list')).tools, instructions: connection.instructions }
    } finally {
      connection.close()
    }
  }

  /** The desktop of a root session, which is released when the last of its `owner` agents is disposed. */
  of(sessionId, owner, onError) {
    const name = sandboxName(sessionId)
    if (!this.#byName.has(name)) this.#byName.set(name, new Desktop(this.#supervisor, name))
    const desktop = this.#byName.get(name)
    if (!desktop.owners.has(owner)) {
      // The agent's own effect, unlike an event, is awaited and is not missed while the plugin reloads.
      owner.ctx.effect(() => async () => {
        desktop.owners.delete(owner)
        if (desktop.owners.size === 0) await desktop.release().catch(onError)
        if (desktop.owners.size === 0 && this.#byName.get(name) === desktop) this.#byName.delete(name)
      })
      desktop.owners.add(owner)
    }
    return desktop
  }

  async release(sessionId) {
    await this.#byName.get(sandboxName(sessionId))?.release()
  }

  async releaseAll() {
    await Promise.all([...this.#byName.values()].map((desktop) => desktop.release()))
  }
}

class Desktop {
  owners = new Set()
  #supervisor
  #name
  #config
  #held = false
  #connection
  #socket
  #createdAt = 0
  #ending = {}
  #queue = Promise.resolve()
  #socketLastUsedBy = new WeakMap()

  constructor(supervisor, name) {
    this.#supervisor = supervisor
    this.#name = name
  }

  /**
   * Runs one tool call, exactly once. If the agent knew another desktop, the result first says so.
   * `lastUse()` is the time at which an agent that is new to us last used a desktop, if it ever did.
   */
  async call(config, { agent, workspace, lastUse, signal }, params) {
    const { connection, socket } = await unlessAborted(signal, () =>
      this.#inTurn(() => this.#open(config, workspace)),
    )
    const result = await connection.request('tools/call', params, { signal, timeoutMs: config.toolCallTimeoutMs })
    const known = this.#socketLastUsedBy.get(agent)
    this.#socketLastUsedBy.set(agent, socket)
    if (known ? known !== socket : lastUse() < this.#createdAt) {
      const why = known && known === this.#ending.socket ? ` (reason: ${this.#ending.result})` : ''
      const text = `Your previous desktop is gone${why}. This is a new one. The old windows and refs no longer exist; saved files do.`
      result.content.unshift({ type: 'text', text })
    }
    return result
  }

  release() {
    return this.#inTurn(async () => {
      if (this.#held) await this.#supervisor.release(this.#config, this.#name)
      this.#held = false
      this.#connection?.close()
    })
  }

  ended(result) {
    this.#ending = { socket: this.#socket, result }
    this.#held = false
    // The daemon closes it, once calls in flight have been told why.
    this.#connection = undefined
  }

  /** Acquires at every call, as only that can tell for certain that the desktop is not ending right now. */
  async #open(config, workspace) {
    this.#config = config
    const { path, created } = await this.#supervisor.acquire(config, this.#name, workspace).finally(() => {
      this.#held = true // Also if the reply was lost. Releasing what we do not hold is harmless.
    })
    if (created) this.#createdAt = Date.now()
    let connection = this.#connection
    if (created || !connection || connection.closed) {
      this.#socket = await this.#supervisor.mcpSocket(config, path)
      connection = this.#connection = await McpConnection.open(this.#socket)
    }
    return { connection, socket: this.#socket }
  }

  /** A release must not overtake the acquisition that it undoes. */
  #inTurn(step) {
    const done = this.#queue.then(step)
    this.#queue = done.catch(() => {})
    return done
  }
}
