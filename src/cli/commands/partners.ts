import { writeFileSync } from "node:fs";
import type { Command } from "commander";
import { codeOf, UsageError } from "../../core/errors.js";
import { examples, print } from "../output.js";
import { withProject } from "../with-project.js";

export function addPartnerCommands(program: Command): void {
  const partner = program.command("partner").description("let someone else's agent call with a signed capability");

  partner
    .command("keygen")
    .summary("make a partner's key pair, with no project")
    .description(
      "Writes a new private key to a file that only you can read, and prints the public key. " +
        "The partner runs this, and sends the operator only what it prints.",
    )
    .argument("<file>", "where the private key goes; it must not exist")
    .addHelpText("after", examples("chio partner keygen acme.key"))
    .action(keygen);

  partner
    .command("capability")
    .summary("print a partner's signed capability")
    .description(
      "Prints a partner's capability as one line of JSON. It is no secret, since it works only with the " +
        "partner's private key. It lasts until chio revoke or a new public_key, under whatever terms are in force.",
    )
    .argument("<agent>", "a name under agents in chio.yaml that has a public_key")
    .addHelpText("after", examples("chio partner capability acme > acme.json"))
    .action((agent, _options, command) =>
      withProject(command, async (project) => print(JSON.stringify(await project.partnerCapability(agent)))),
    );
}

async function keygen(file: string): Promise<void> {
  const { publicKey, privateKey } = (await import("../../grants/partners/key-pair.js")).generateKeyPair();
  try {
    writeFileSync(file, `${privateKey}\n`, { mode: 0o600, flag: "wx", flush: true });
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? new UsageError(`${file} exists, and may hold a key. Name a new file.`) : error;
  }
  await print(publicKey);
}
