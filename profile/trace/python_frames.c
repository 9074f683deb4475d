#include "profile/trace/python_frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

/* PyTorch takes the folders of sys.path off a file's name, so only the first part of what is left can tell a
 * library from the user's code. Names that users often give their own modules, such as `datasets`, `models`
 * and `utils`, are not listed. */
static const char libraries[] =
    " abc argparse ast asyncio base64 bisect bz2 codecs collections concurrent contextlib contextvars copy"
    " copyreg csv ctypes dataclasses datetime decimal dis encodings enum fnmatch fractions functools"
    " genericpath glob gzip hashlib heapq hmac http importlib inspect io json linecache logging lzma"
    " multiprocessing numbers operator os pathlib pickle posixpath pprint queue random re reprlib runpy"
    " selectors shutil signal socket socketserver ssl statistics string struct subprocess tarfile tempfile"
    " textwrap threading tokenize traceback types typing urllib uuid warnings weakref zipfile"
    " _collections_abc _weakrefset"
    " IPython PIL accelerate albumentations apex click composer cv2 deepspeed detectron2 diffusers einops"
    " fairscale fire flash_attn fsspec functorch h5py huggingface_hub hydra ipykernel kornia librosa"
    " lightning lightning_fabric lightning_utilities megatron mlflow mmcv mmengine networkx numpy"
    " omegaconf optree paddle pandas peft pyarrow pytorch_lightning ray rich safetensors scipy sglang"
    " skimage sklearn sympy tensorboard tensorboardX timm tokenizers torch torchaudio torchdata"
    " torchmetrics torchrec torchvision tornado tqdm traitlets transformer_engine transformers triton trl"
    " typing_extensions vllm wandb webdataset xformers ";

static bool is_library(const char *file)
{
    char word[40];
    size_t length = strcspn(file, "/.");
    if (length + sizeof "  " > sizeof word)
        return false;
    snprintf(word, sizeof word, " %.*s ", (int)length, file);
    return text_starts_with(file, "<frozen ") || strstr(libraries, word);
}

/* What follows the folder of installed packages or of Python's own modules, or NULL. */
static const char *below_installation(const char *file)
{
    const char *packages = strstr(file, "-packages/");
    if (packages)
        return packages + strlen("-packages/");
    const char *python = strstr(file, "/lib/python3");
    const char *slash = python ? strchr(python + strlen("/lib/"), '/') : NULL;
    return slash ? slash + 1 : NULL;
}

static bool read_built_in(char *text, struct frame *frame)
{
    static const char *const starts[] = { "<built-in function ", "<built-in method " };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(text, starts[i])) {
            char *name = text + strlen(starts[i]);
            name[strcspn(name, " >")] = '\0';
            *frame = (struct frame){ FRAME_LIBRARY, name };
            return true;
        }
    }
    return false;
}

bool python_frame_read(char *text, struct frame *frame)
{
    if (read_built_in(text, frame))
        return true;
    char *close = strstr(text, "): ");
    char *open = close ? memrchr(text, '(', (size_t)(close - text)) : NULL;
    long line = 0;
    if (!open)
        return false;
    *open = *close = '\0';
    if (!parse_long(open + 1, &line) || line < 0 || line > INT32_MAX)
        line = 0;
    for (char *backslash = text; (backslash = strchr(backslash, '\\'));)
        *backslash = '/';

    *frame = (struct frame){ FRAME_LIBRARY, close + strlen("): "), below_installation(text), (int)line };
    if (!frame->file) {
        frame->kind = is_library(text) ? FRAME_LIBRARY : FRAME_OWN;
        /* Two checkouts of one program have to match. */
        frame->file = text[0] == '/' ? path_name(text) : text;
    }
    return true;
}
