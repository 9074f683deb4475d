import numpy


def normalise(image):
    return image.astype(numpy.float32) / 64 - 0.5
