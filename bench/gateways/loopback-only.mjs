// Preloaded into Portkey, which has no option for its address and would otherwise be an open proxy on every interface.

import { Server } from "node:net";

const { listen } = Server.prototype;

Server.prototype.listen = function (port, ...rest) {
  const onListening = rest.find((argument) => typeof argument === "function");
  return listen.call(this, port, "127.0.0.1", onListening);
};
