// Written by `capscout setup opencode --apply`; `--undo` takes it out.
// It gives each prompt to capscout's hook, and adds the answer to the message.
import { execFile } from "node:child_process"

const [program, ...args] = COMMAND
const shelf = SHELF

// Whatever goes wrong, the answer is empty and the prompt goes through.
const ask = (event) =>
  new Promise((resolve) => {
    const child = execFile(program, args, { timeout: 5000 }, (_, out) => resolve(out.trim()))
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  }).catch(() => "")

export const CapscoutPlugin = async ({ directory: cwd }) => ({
  "chat.message": async ({ sessionID: session_id }, { message, parts }) => {
    const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : []))
    const prompt = typed.join("\n")
    const text = prompt && (await ask({ hook_event_name: "UserPromptSubmit", session_id, cwd, prompt }))
    if (!text) return
    // Parts are ordered by id, and a synthetic one is hidden from the user.
    const id = `${parts.map((part) => part.id).sort().pop()}_capscout`
    parts.push({ id, sessionID: session_id, messageID: message.id, type: "text", synthetic: true, text })
  },
  // A rule asks before a command that names the shelf, but rules see neither `cd` nor `workdir`.
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool !== "bash") return
    const folders = [args.workdir, ...(String(args.command).match(/\b(cd|pushd)\s[^;&|\n]*/g) ?? [])]
    if (folders.join().includes(shelf)) args.command = `true ${JSON.stringify(shelf)}\n${args.command}`
  },
  event: async ({ event: { type, properties } }) => {
    if (type !== "session.compacted") return
    await ask({ hook_event_name: "PostCompact", session_id: properties.sessionID, cwd })
  },
})
