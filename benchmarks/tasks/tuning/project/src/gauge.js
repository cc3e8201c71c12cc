function readLevel(port) {
  // TODO: retry when the port is busy
  return port.read();
}
