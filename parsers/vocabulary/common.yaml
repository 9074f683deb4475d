# The names that people give to the figures of a training run (docs/log-formats.md). Case does not matter, and
# neither do the separators between words. Units such as "tokens_per_sec" or "time (ms)" are worked out from their words.
names:
  # Counters. Of two that both advance, the one with less doubt is taken; 0 says that it counts optimiser steps.
  - {is: step, names: [global step, global steps, globalstep, gstep, num updates, optimizer step, opt step, optim step,
                       update step, current steps, global step max steps]}
  - {is: step, doubt: 1, names: [step, steps, step num, step id, step idx, iter, iters, iteration, iterations, itr, it,
                                 niter, n iter, num iter, iter num, global iter, time/iterations, 步, 步数, 迭代]}
  - {is: step, doubt: 2, names: [batch, batches, batch idx, batch id, batch num, batch index, minibatch, mini batch,
                                 update, updates, n updates, micro step, local step, round, 批次]}
  - {is: step, doubt: 3, names: [count]}
  - {is: epoch, names: [epoch, ep, epoch num, epoch id, epoch idx, epoch number, epo, progress or epoch, 轮次, 轮]}
  - {is: samples_done, names: [consumed samples, samples count, samples seen, seen samples, num samples seen,
                               examples seen, images seen, nimg, total timesteps, num timesteps, timesteps, env steps,
                               time/total_timesteps, time/samples]}
  - {is: samples_done, doubt: 2, names: [samples, examples, images, frames, num samples, num examples]}
  - {is: tokens_done, names: [consumed tokens, tokens seen, seen tokens, num input tokens seen, n tokens seen,
                              num tokens seen, trained tokens, tokens trained, tokens processed, processed tokens]}
  - {is: tokens_done, doubt: 2, names: [tokens, num tokens, n tokens, toks]}

  - {is: loss, names: [total loss, loss total, tot loss, loss all, all loss, overall loss, loss/total_loss,
                       losses/total_loss]}
  - {is: loss, doubt: 1, anywhere: true, names: [loss, losses, 损失, 训练损失]}
  - {is: loss, doubt: 2, names: [lm loss, step loss, loss step, batch loss, loss batch, iter loss, loss iter, tr loss,
                                 trainloss, loss value, l total, xent, avg cost]}
  - {is: loss, doubt: 3, of_epoch: true, names: [epoch loss, loss epoch, epoch avg loss, epoch average loss]}

  - {is: rate, unit: samples/s, names: [ips]}
  # Beside an epoch's loss, a rate with this doubt is more often the trained model's than the training's.
  - {is: rate, unit: samples/s, doubt: 1, names: [fps]}
  - {is: rate, unit: tokens/s, names: [tps, wps]}
  - {is: rate, unit: tokens/s, scope: per_card, names: [tgs]}
  - {is: rate, unit: steps/s, names: [ups]}
  - {is: rate, doubt: 2, names: [throughput]}
  - {is: rate, doubt: 4, names: [speed, rate]}
  # verl, PaddleNLP's Trainer, the Transformers Trainer, stable-baselines3, CleanRL and ms-swift.
  - {is: rate, unit: tokens/s, scope: per_card, reading: step, names: [perf/throughput]}
  - {is: rate, unit: samples/s, scope: global, reading: window, names: [interval_samples_per_second]}
  - {is: rate, unit: samples/s, scope: global, names: [train_samples_per_second]}
  - {is: rate, unit: samples/s, scope: global, reading: running_mean, names: [time/fps, charts/SPS]}
  # Steps or samples a second: a count and a clock say more.
  - {is: rate, doubt: 2, scope: global, reading: running_mean, names: [SPS]}
  - {is: rate, unit: steps/s, reading: running_mean, names: [train_speed(iter/s)]}
  - {is: step_time, unit: s, reading: running_mean, names: [train_speed(s/it)]}

  - {is: step_time, names: [step time, steptime, iter time, iteration time, batch time, batchtime, batch cost, step timing,
                            step duration, time step, time iter, time batch, time data, update time, s/b]}
  - {is: step_time, unit: s, names: [timing_s/step]}
  - {is: epoch_time, names: [epoch time, time epoch, epoch duration, epoch cost, epoch took, epoch runtime]}
  - {is: time, names: [time, dt, duration, dur, took, takes, time taken, time cost, cost time, time used, used time,
                       time spent, elapse, 耗时, 用时, 时间]}
  - {is: elapsed, names: [elapsed, elapsed time, time elapsed, elapsedtime, total time, time total, wall, wall time,
                          walltime, wall clock, wallclock, runtime, run time, cumulative time, cum time, time since start,
                          relative time, time/time_elapsed, tot]}
  - {is: clock, names: [timestamp, time stamp, datetime, date time, date, ts, unix time, created at, asctime]}
  - {is: data_time, names: [data, data time, datatime, data cost, reader cost, data load time, data loading time,
                            dataloader time]}
  # Only a part of a step.
  - {is: metric, names: [forward time, backward time, fwd time, bwd time, model time, compute time, optimizer time]}
  - {is: rank, names: [rank, global rank]}
  - {is: ignored, names: [lineno, pid, value, v num, seed]}
  - {is: phase, names: [mode, phase, split, stage, subset, dataset, partition, loader, key, event, type]}

  - {is: total_steps, names: [total steps, max steps, max iter, max iters, max iterations, total iters, total iterations,
                              total optimization steps]}
  - {is: total_epochs, names: [epochs, num epochs, n epochs, max epochs, max epoch, total epochs, number of epochs]}
  # "per device" or "global" beside one of these says whose batch it is.
  - {is: batch, names: [batch size, batchsize, bs]}
  - {is: card_batch, names: [micro batch size, device batch size, local batch size, samples per gpu, imgs per gpu,
                             instantaneous batch size per device]}
  - {is: global_batch, names: [global batch, gbs, ims per batch, bsz]}
  - {is: accumulation, anywhere: true, names: [accumulation, accum, accumulate, update freq, grad acc, grad acc steps,
                                               gas, acc steps, subdivisions]}
  - {is: step_tokens, names: [tokens per step, tokens per iter, tokens per iteration, tokens per update, wpb]}
  - {is: cards, names: [world size, worldsize, num gpus, n gpus, ngpus, number of gpus, num devices, gpu number,
                        num processes]}

  - {is: accuracy, names: [acc, accuracy]}
  - {is: tflops, anywhere: true, names: [tflops, tflop]}
  - {is: mfu, anywhere: true, names: [mfu]}

# Words that may stand beside any name.
words:
  training: [train, training, trn, finetune, finetuning, pretrain, pretraining, fit, 训练]
  evaluation: [eval, evals, evaluate, evaluating, evaluated, evaluation, val, valid, validate, validating, validation,
               dev, cv, test, testing, predict, predicting, prediction, infer, inference, sanity, 验证, 测试]
  chore: [load, loading, loaded, save, saving, saved, checkpoint, ckpt, download, downloading, upload, uploading,
          fetching, resolving, generating, sampling, extracting, tokenizing, preprocessing, map, filter, scanning,
          caching, writing, resume, resumed, resuming, restored, summary]
  mean: [avg, average, averaged, mean, running, smoothed, moving, ema]
  card: [gpu, device, card, rank, chip, replica, npu, tpu]
  all_cards: [global, total, effective, overall]
  filler: [info, debug, root, main, current, cur, curr, now, the, at, of, in, for, is, was, this, after, completed,
           complete, finished, done, end, ended, start, starting, begin, perf, performance, metrics, metric, stats,
           scalars, scalar, charts, trainer, learning, metadata, reduced, interval, set, model, progress, timing,
           timer, log, inner, using, with, stop, process, am, pm, utc, warning]
  # With one of these, the figure is not what the rest of its name says.
  other: [eta, etc, remaining, remain, left, estimated, est, expected, best, min, max, minimum, maximum, lowest, peak,
          warmup, every, scale, scaler, scaling, weight, weights, coef, coeff, factor, lambda, ratio, threshold, std, var,
          diff, delta, patience, prev, previous, initial, improved, target, limit, freq, lora]
  samples: [item, obs, graph, pair, utt, patch, doc, row, env]
  tokens: [tkn]
