"""What OpenCV offers for finding a crop. Each peer prepares the images once, then answers."""

from collections import namedtuple

import cv2
import numpy as np

from subwindow.images import read_image

Found = namedtuple("Found", "path box")


def grey(image):
    return cv2.cvtColor(read_image(image), cv2.COLOR_RGB2GRAY)


class SiftRansac:
    """Lowe's ratio test against each image, then RANSAC; the image with most inliers wins."""

    def __init__(self, paths):
        self.sift = cv2.SIFT.create(2000, contrastThreshold=0.01)  # the default misses pale cells
        self.images = [(path, *self.describe(path)) for path in paths]

    def describe(self, image):
        keypoints, descriptors = self.sift.detectAndCompute(grey(image), None)
        return np.float32([keypoint.pt for keypoint in keypoints]), descriptors

    def __call__(self, query):
        return next(iter(self.find(query, k=1)), None)

    def find(self, query, k=10):
        points, descriptors = self.describe(query)
        height, width = query.shape[:2]
        best = []
        for path, targets, theirs in self.images:
            if len(points) < 2 or len(targets) < 2:
                continue
            pairs = cv2.BFMatcher().knnMatch(descriptors, theirs, k=2)
            good = {a.trainIdx: a.queryIdx for a, b in pairs if a.distance < 0.75 * b.distance}
            if len(good) <= (best[-1][0] if len(best) == k else 1):
                continue
            pose, inliers = cv2.estimateAffinePartial2D(points[[*good.values()]], targets[[*good]])
            if pose is not None:
                corners = pose @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]
                found = Found(path, (*corners.min(axis=1), *corners.max(axis=1)))
                best = sorted(
                    [*best, (np.count_nonzero(inliers), found)], key=lambda each: -each[0]
                )[:k]
        return [found for _, found in best]


class MatchTemplate:
    """Normalised correlation at 17 scales. It is told the range of sizes that crops have."""

    SIDE = 160  # At full size a query takes about a minute.
    SHARES = np.geomspace(1 / 6, 1 / 2, 17)

    def __init__(self, paths):
        self.images = []
        for path in paths:
            image = grey(path)
            zoom = self.SIDE / max(image.shape)
            small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            self.images.append((path, small, zoom))

    def __call__(self, query):
        query, templates = grey(query), {}
        highest, best = -1, None
        for path, image, zoom in self.images:
            for share in self.SHARES:
                width = round(share * image.shape[1])
                height = round(width * query.shape[0] / query.shape[1])
                if not image.shape[0] / 7 <= height <= image.shape[0] * 0.55:
                    continue
                if width not in templates:
                    size = width, height
                    templates[width] = cv2.resize(query, size, interpolation=cv2.INTER_AREA)
                scores = cv2.matchTemplate(image, templates[width], cv2.TM_CCOEFF_NORMED)
                _, score, _, (x, y) = cv2.minMaxLoc(scores)
                if score > highest:
                    highest, best = score, (path, np.array([x, y, x + width, y + height]) / zoom)
        return best
