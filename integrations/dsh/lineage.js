// Which root session an agent works for.

const headerOf = (agent) => agent.session?.header ?? {}

/** A user's fork has a parent session too, but none of these marks. */
function isSubagent(agent) {
  const { origin, delegationDepth } = headerOf(agent)
  return Boolean(agent.parentAgent) || origin === 'subagent' || delegationDepth > 0
}

export class Lineage {
  #roots = new WeakMap()

  /** The root's `id` and `cwd`. Remembered, as a subagent can outlive the agents between it and its root. */
  rootOf(agent, agents) {
    if (!this.#roots.has(agent)) {
      const { parentSession, cwd } = headerOf(agent)
      const delegated = isSubagent(agent)
      // Set first, so that parents which form a circle still end somewhere.
      this.#roots.set(agent, { id: String((delegated && parentSession) || agent.id), cwd })
      const parent = delegated && (agent.parentAgent ?? agents.get(parentSession))
      if (parent) this.#roots.set(agent, this.rootOf(parent, agents))
    }
    return this.#roots.get(agent)
  }
}
