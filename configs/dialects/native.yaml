# For a config outside any known checkout: its interpreter line and options are taken as they are written.
recognise: {interpreters: ["*reference_train"]}
section: {dataset: text, device_num: text, model_type: text, launcher: text, launcher_args: text, probe: text}
sweep_devices: N1C1
interpreter: "{INTERPRETER}"
command: "{TRAIN} {STATIC} {DEV} {OUT} {LEN} {PRE} {PREC} {BS} {DATA} {SPARE} {PROF}"
profiling: {unless: {timer_only: "no"}, then: true}
probe: "{probe}"
process_type: true
