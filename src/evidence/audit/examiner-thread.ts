/** The entry point of a thread that examines batches of receipts, and answers in order. */

import { parentPort } from "node:worker_threads";
import sodium from "sodium-native";
import { useVerifier } from "../../core/signature.js";
import { examine } from "./examine.js";

// Signatures are most of an audit's work, and libsodium checks one in about half the time.
useVerifier((message, signature, key) =>
  sodium.crypto_sign_verify_detached(signature, message, Buffer.from(key, "hex")),
);

parentPort?.on("message", (texts: string[]) => parentPort?.postMessage(texts.map(examine)));
