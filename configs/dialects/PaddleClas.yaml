extends: paddle-common
recognise: {names: ["PaddleClas*"], paths: [ppcls]}
section: {model_type: text, num_workers: number}
card_option: --devices
command:
  - "{TRAIN} {STATIC} {DEV} {OUT} {LEN} {PRE}"
  - when: {precision: fp32}
    then: -o AMP.use_amp=False
  - unless: {precision: fp32}
    then: -o AMP.use_amp=True -o AMP.scale_loss=128 -o AMP.use_dynamic_loss_scaling=True
  - {when: {precision: fp16}, then: -o AMP.level=O2}
  - {when: {precision: amp}, then: -o AMP.level=O1}
  - "{BS} {PROF} -o Global.print_mem_info=True"
  - unless: {single: true}
    then: -o Global.log_ranks=0,1,2,3,4,5,6,7
  - when:
      precision: [fp16, amp]
      model: ["*CLIP_vit_base_patch16_224*", "*SwinTransformer_base_patch4_window7_224_ampo2_ultra*"]
    then: -o Arch.use_fused_attn=True -o Arch.use_fused_linear=True
replace:
  - {from: DataLoader.Train.sampler.shuffle=False, to: Global.print_batch_step=1}
  - {from: DataLoader.Train.loader.use_shared_memory=False, to: Global.eval_during_train=False}
  - {from: DataLoader.Train.loader.num_workers=0, to: "DataLoader.Train.loader.num_workers={num_workers}"}
warnings:
  when: {num_workers: ""}
  then: the benchmark section has no num_workers line, so the trainer's arguments keep their own count; add one to choose it
length: 1
output: "{folder}/test_tipc/output/{model}/benchmark_train/{trainer}_gpus_{gpus}_autocast_{precision}_nodes_1"
to_static_section:
new_option: -o {option}
time_limit: [5m, {when: {machines: 4, cards: 32}, then: 10m}]
skip_steps: 100
checkout_data:
  - clas-imagenet
  - {when: {model: "*GeneralRecognition*"}, then: clas-shitu}
