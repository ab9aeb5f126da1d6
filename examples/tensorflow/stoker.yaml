name: parameter-server
package: .
launcher: tensorflow
run: python parameter_server.py
roles:
  chief:
  worker: {service: true} # it serves the chief, and never ends by itself
  ps:
