packages:
  - packages/*
  - examples/*
  - tools/*

# Their binaries are inside the packages; the scripts only download extras.
ignoredBuiltDependencies:
  - esbuild
  - koffi
  - onnxruntime-node
  - protobufjs
  - sharp
  - webgpu

# Links node_modules/.bin/longspan. npm reads the root's package.json too, and refuses `workspace:` there.
packageExtensions:
  longspan:
    dependencies:
      "@longspan/cli": workspace:*
